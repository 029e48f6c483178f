"""The one inference path. It imports no training tool, and is all that a factory installs."""
