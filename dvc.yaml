# Lines are added in params.yaml. This file needs no editing.
stages:
  plan:
    desc: Checks params.yaml, and writes down the settings, code and registry state that each stage depends on.
    cmd: python pipelines/plan.py
    always_changed: true
    outs:
      - build/plan:
          cache: false

  weave:
    foreach: ${demo}
    do:
      cmd: python pipelines/weave.py ${key}
      deps:
        - pipelines/weave.py
        - build/plan/${key}/weave.json
      outs:
        - data/${key}

  ingest:
    foreach: ${lines}
    do:
      cmd: python pipelines/ingest.py ${key}
      deps:
        - pipelines/ingest.py
        - build/plan/${key}/ingest.json
        - data/${key}
      outs:
        - build/${key}/manifest.json
        - splits/${key}.json:
            cache: false
            persist: true

  validate:
    foreach: ${lines}
    do:
      cmd: python pipelines/validate.py ${key}
      deps:
        - pipelines/validate.py
        - build/plan/${key}/validate.json
        - build/${key}/manifest.json
      outs:
        - build/${key}/validated.json

  preprocess:
    foreach: ${lines}
    do:
      cmd: python pipelines/preprocess.py ${key}
      deps:
        - pipelines/preprocess.py
        - build/plan/${key}/preprocess.json
        - build/${key}/validated.json
      outs:
        - build/${key}/preprocess

  augment:
    foreach: ${lines}
    do:
      cmd: python pipelines/augment.py ${key}
      deps:
        - pipelines/augment.py
        - build/plan/${key}/augment.json
        - build/${key}/manifest.json
        - build/${key}/preprocess/cloth.json
      outs:
        - build/${key}/augment

  train:
    foreach: ${lines}
    do:
      cmd: python pipelines/train.py ${key}
      deps:
        - pipelines/train.py
        - build/plan/${key}/train.json
        - build/${key}/manifest.json
        - build/${key}/preprocess/cloth.json
        - build/${key}/augment/recipe.json
      outs:
        - build/${key}/models

  evaluate:
    foreach: ${lines}
    do:
      cmd: python pipelines/evaluate.py ${key}
      deps:
        - pipelines/evaluate.py
        - build/plan/${key}/evaluate.json
        - build/${key}/manifest.json
        - build/${key}/preprocess/cloth.json
        - build/${key}/models
      outs:
        - build/${key}/report.html
      metrics:
        - build/${key}/metrics.json
      plots:
        - build/${key}/curves.csv:
            x: recall
            y: precision
            template: pipelines/curves.vl.json

  register:
    foreach: ${lines}
    do:
      cmd: python pipelines/register.py ${key}
      deps:
        - pipelines/register.py
        - build/plan/${key}/register.json
        - build/${key}/manifest.json
        - build/${key}/preprocess/cloth.json
        - build/${key}/models
        - build/${key}/metrics.json
      outs:
        # Uncached, so that DVC never restores an old answer in place of asking the registry.
        - build/${key}/registered.json:
            cache: false

  package:
    foreach: ${lines}
    do:
      cmd: python pipelines/package.py ${key}
      deps:
        - pipelines/package.py
        - services/service.py
        - build/plan/${key}/package.json
        - build/${key}/registered.json
      outs:
        # Kept in place, so that a refused version does not cost the line its Bento.
        - build/${key}/bento:
            cache: false
            persist: true
