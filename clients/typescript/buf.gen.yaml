version: v2
clean: true
inputs:
  - directory: ../../proto
    paths: [../../proto/pickwise/v1]
plugins:
  - local: node_modules/.bin/protoc-gen-es
    out: src/gen
    opt: [target=ts, import_extension=js]
