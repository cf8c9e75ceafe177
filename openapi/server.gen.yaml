package: souzserver
output: gen/souzserver/server.gen.go
generate: {echo-server: true, strict-server: true, models: true}
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  nullable-type: true
  resolve-type-name-collisions: true
  type-mapping:
    number:
      default: {type: float64}
