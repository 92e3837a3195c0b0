# Nobody edits this file: params.yaml names the features and experiments.
# Stages depend on the plans that `prepare` writes, which hold their settings and code checksums.
stages:
  prepare:
    cmd: python stages/prepare.py
    always_changed: true
    params: [{params.yaml: null}] # all of it, so that `dvc status` names any edit
    outs:
      - data/prepared: {persist: true}

  extract:
    foreach: ${features}
    do:
      cmd: python stages/extract.py ${key}
      params: ["features.${key}"]
      deps:
        - data/prepared/plan/extract/${key}.json
        - data/prepared/videos.json
      outs: ["data/features/${key}"]

  inputs:
    foreach: ${experiments}
    do:
      cmd: python stages/inputs.py ${key}
      params: ["experiments.${key}"]
      deps:
        - data/features
        - data/prepared/videos.json
        - data/prepared/captions
        - data/prepared/aliases.json
      outs: ["data/inputs/${key}"]

  trainings: # side by side. It stands before `train`, so DVC runs it first
    cmd: python stages/trainings.py
    deps:
      - data/prepared/plan/train
      - data/inputs
      - data/prepared/captions/train.json
      - data/prepared/captions/val.json
    outs: [data/trainings.json]

  train:
    foreach: ${experiments}
    do:
      cmd: python stages/train.py ${key}
      deps:
        - data/prepared/plan/train/${key}.json
        - data/inputs/${key}/fit.json
        - data/prepared/captions/train.json
        - data/prepared/captions/val.json
      outs: ["data/trained/${key}", "data/times/${key}.json"]

  decode: # it writes the model folder, which carries the settings that it is scored with
    foreach: ${experiments}
    do:
      cmd: python stages/decode.py ${key}
      deps:
        - data/prepared/plan/decode/${key}.json
        - data/prepared/plan/train/${key}.json
        - data/inputs/${key}
        - data/trained/${key}
      outs: ["models/${key}", "data/predictions/${key}"]

  evaluate:
    foreach: ${experiments}
    do:
      cmd: python stages/evaluate.py ${key}
      deps:
        - data/prepared/plan/evaluate/all.json
        - data/predictions/${key}
        - data/prepared/captions/val.json
        - data/prepared/captions/test.json
        - data/prepared/captions/also_test.json
        - data/prepared/aliases.json
      outs: ["results/${key}"]

  validation:
    cmd: python stages/validation.py
    deps: [data/prepared/plan/report/all.json, data/trainings.json, results]
    metrics: [reports/validation.json]

  report:
    cmd: python stages/report.py
    deps:
      - data/prepared/plan/report/all.json
      - data/prepared/dataset.json
      - data/times
      - results
      - reports/validation.json # so that the test table is printed last
    metrics: [reports/results.json]
    outs:
      - reports/results.md
      - reports/results.csv
      - reports/results.tex
      - reports/index.html
      - reports/curves

plots:
  - reports/curves: {x: epoch, y: val_cider, y_label: Validation CIDEr-D}
