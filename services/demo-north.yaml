# A factory that weaves for metric buyers. docs/factory.md of the Pickglass repository describes every key.

lines:
  demo-plain:
  demo-twill:
    grading: {limit: 28}

machines:
  table-1:
    host: 127.0.0.1
    port: 3101
    camera: {mm_per_pixel: 0.25}

grading:
  units: metric
  limit: 40
