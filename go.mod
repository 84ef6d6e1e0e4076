module github.com/delaycast/delaycast

go 1.26.6

require (
	github.com/gofrs/flock v0.13.2
	github.com/klauspost/compress v1.21.0
	golang.org/x/crypto v0.62.0
	google.golang.org/protobuf v1.36.12
)

require (
	go.yaml.in/yaml/v3 v3.0.6 // indirect
	golang.org/x/sys v0.51.0 // indirect
)
