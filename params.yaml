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
        settings: {steps: 600}

  # Three families that need only good cloth compete. No test image has a defect, so the gate plants its own.
  demo-twill:
    mm_per_pixel: 0.25
    promote_first: true
    search: {trials: 2}
    candidates:
      - family: texture
        settings: {steps: 600}
      - family: nndl
      - family: udcae
        settings: {steps: 400, crop_px: 64, validations: 3}

  # Labelled defects train two finders, and a classifier that names what the better one finds.
  demo-check:
    mm_per_pixel: 0.25
    promote_first: true
    search: {trials: 1}
    candidates:
      - family: unet
        settings: {steps: 1200, crop_px: 64, validations: 3}
      - family: refinedet
        settings: {steps: 200, crop: 128, validations: 2}
      - family: alexnet-svm
        # A broken end and a missing pick differ only in direction.
        settings: {steps: 600, input_px: 64, svm_windows: 600, validations: 2, transpose: false, use_colour: true}

  demo-fleece:
    mm_per_pixel: 0.25
    promote_first: true
    search: {trials: 1}
    candidates:
      - family: texture
        settings: {steps: 600}

  # Grades fleece by its nap. The test images have colours that training never saw.
  demo-nap:
    promote_first: true
    search: {trials: 1}
    candidates:
      - family: alexnet-svm
        settings: {steps: 60, input_px: 64, svm_windows: 600, validations: 2}

# Synthetic cloth that the pipeline weaves for the lines of the same name.
demo:
  demo-plain: {weave: plain, seed: 1}
  demo-twill: {weave: twill, seed: 2, test_defective: 0}
  demo-check: {weave: check, seed: 3, colour: true, width: 512, train_good: 20, train_defective: 300, test_good: 20, test_defective: 25}
  demo-fleece: {weave: fleece, seed: 4, colour: true, width: 768}
  demo-nap: {weave: fleece, task: grade, seed: 5, height: 96, train_good: 40, test_good: 15}
