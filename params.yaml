# Every setting is described in docs/settings.md of the Pickglass repository.

# null keeps the registry in .pickglass/ and runs Ray on this machine.
tracking_uri: null
ray_address: null

# Every line starts from these, and may change any of them.
defaults:
  mm_per_pixel: null
  false_alarms_per_100_m2: 1
  candidates:
    - family: texture
  search:
    trials: 3
    minutes: 60
  gate:
    finder:
      at_least: {recall: 0.7}
      at_most: {good_failed: 0.1}

lines:
  demo-plain:
    mm_per_pixel: 0.25
    promote_first: true
    candidates:
      - family: texture
        settings: {steps: 500}

# Synthetic cloth that the pipeline weaves for the lines of the same name.
demo:
  demo-plain: {weave: plain, seed: 1}
