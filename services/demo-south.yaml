# A factory with stricter buyers who count in yards. Its second machine has a finer camera whose frames overlap.

lines:
  demo-plain:
  demo-check:
  demo-fleece:

machines:
  table-1:
    port: 3201
    camera: {mm_per_pixel: 0.25}
  stenter:
    port: 3202
    camera: {mm_per_pixel: 0.2, mm_per_pixel_along: 0.25, overlap_px: 32}

grading:
  units: imperial
  limit: 20
  holes: always_4
  selvedge_mm: 25.4
  max_running_m: 9.144

storage:
  max_frames_mb: 500
  keep_rolls_days: 365
