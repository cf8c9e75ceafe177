// Command dist builds the release: an archive with a static binary for each platform, a desktop
// bundle for each system, and their checksums. Run it from the project's directory.
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

func main() {
	version := flag.String("version", "dev", "what --version prints")
	out := flag.String("out", "dist", "directory for the archives and bundles")
	platforms := flag.String("platforms", "linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64", "what to build for")
	flag.Parse()
	log.SetFlags(0)
	if err := run(*version, *out, strings.Fields(*platforms)); err != nil {
		log.Fatal("dist: ", err)
	}
}

func run(version, out string, platforms []string) error {
	processors := map[string][]string{}
	for _, platform := range platforms {
		system, processor, valid := strings.Cut(platform, "/")
		if !valid {
			return fmt.Errorf("%s: a platform is written like linux/amd64", platform)
		}
		processors[system] = append(processors[system], processor)
	}
	stage, err := os.MkdirTemp("", "souz-mcp-dist")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	r := release{version: version, stage: stage, files: map[string][]byte{}}
	for _, system := range slices.Sorted(maps.Keys(processors)) {
		if err := r.build(system, processors[system]); err != nil {
			return fmt.Errorf("%s: %w", system, err)
		}
	}
	return r.write(out)
}

// release is a release being built.
type release struct {
	version string
	// stage is a scratch directory.
	stage string
	// files are the finished archives and bundles, by name.
	files map[string][]byte
}

// bundleSystems are those that a bundle's manifest can name.
var bundleSystems = []string{"darwin", "linux", "windows"}

func (r release) build(system string, processors []string) error {
	prefix := "souz-mcp_" + r.version + "_" + system
	for _, processor := range processors {
		if err := r.compile(system, processor); err != nil {
			return fmt.Errorf("%s: %w", processor, err)
		}
		name, archive, err := r.archive(prefix+"_"+processor, system, processor)
		if err != nil {
			return err
		}
		r.files[name] = archive
	}
	if !slices.Contains(bundleSystems, system) {
		return nil
	}
	bundle, err := r.bundle(system, processors)
	r.files[prefix+".mcpb"] = bundle
	return err
}

// binaryDirectory holds a platform's binary and nothing else.
func (r release) binaryDirectory(system, processor string) string {
	return filepath.Join(r.stage, "binary", system, processor)
}

func (r release) compile(system, processor string) error {
	// Given a directory, go build names the binary as the platform does.
	directory := r.binaryDirectory(system, processor) + string(filepath.Separator)
	build := exec.Command("go", "build", "-trimpath", "-ldflags", "-s -w -X main.release="+r.version, "-o", directory, ".")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor), os.Stderr
	return build.Run()
}

func (r release) write(out string) error {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var sums []byte
	for _, name := range slices.Sorted(maps.Keys(r.files)) {
		if err := os.WriteFile(filepath.Join(out, name), r.files[name], 0o644); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(r.files[name]), name)
		log.Print(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums, 0o644)
}
