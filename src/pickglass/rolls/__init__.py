"""From frames to rolls: joining defects, grading, reports and their storage."""
