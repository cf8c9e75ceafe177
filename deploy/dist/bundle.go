package main

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"golang.org/x/mod/semver"
)

var (
	//go:embed manifest.json
	commonManifest []byte
	//go:embed launch.sh
	launcher []byte
)

// bundle returns a system's .mcpb file: a zip of a manifest and the binary for each processor.
// Windows has no launcher, so its bundle runs the first; on Arm, Windows emulates amd64.
func (r release) bundle(system string, processors []string) ([]byte, error) {
	stage := filepath.Join(r.stage, "bundle", system)
	for _, processor := range processors {
		if err := os.CopyFS(filepath.Join(stage, "server", processor), os.DirFS(r.binaryDirectory(system, processor))); err != nil {
			return nil, err
		}
	}
	platform, entryPoint := system, "server/launch.sh"
	command := []string{"/bin/sh", "${__dirname}/" + entryPoint, "stdio"}
	if system == "windows" {
		platform, entryPoint = "win32", "server/"+processors[0]+"/souz-mcp.exe"
		command = []string{"${__dirname}/" + entryPoint, "stdio"}
	} else if err := os.WriteFile(filepath.Join(stage, entryPoint), launcher, 0o755); err != nil {
		return nil, err
	}

	particulars, err := json.Marshal(map[string]any{
		"version":       semanticVersion(r.version),
		"compatibility": map[string]any{"platforms": []string{platform}},
		"server": map[string]any{
			"entry_point": entryPoint,
			"mcp_config":  map[string]any{"command": command[0], "args": command[1:]},
		},
	})
	if err != nil {
		return nil, err
	}
	manifest, err := jsonpatch.MergePatch(commonManifest, particulars)
	if err != nil {
		return nil, err
	} else if err := os.WriteFile(filepath.Join(stage, "manifest.json"), manifest, 0o644); err != nil {
		return nil, err
	}
	return packZip(os.DirFS(stage))
}

var notAlphanumeric = regexp.MustCompile(`[^0-9A-Za-z]+`)

// semanticVersion returns a version that a manifest can have, also for a bare commit or "dev".
func semanticVersion(version string) string {
	canonical := semver.Canonical("v" + strings.TrimPrefix(version, "v"))
	if canonical == "" || !strings.Contains(version, ".") { // a commit may be all digits
		return "0.0.0+" + cmp.Or(notAlphanumeric.ReplaceAllString(version, "-"), "dev")
	}
	return canonical[1:]
}
