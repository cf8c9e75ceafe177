package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

func TestWindowsBundleRunsAFileThatItHolds(t *testing.T) {
	r := release{version: "v1.2.3", stage: t.TempDir()}
	require.NoError(t, os.CopyFS(r.binaryDirectory("windows", "amd64"), fstest.MapFS{"souz-mcp.exe": {}}))
	bundle, err := r.bundle("windows", []string{"amd64"})
	require.NoError(t, err)
	files, err := zip.NewReader(bytes.NewReader(bundle), int64(len(bundle)))
	require.NoError(t, err)
	manifest, err := fs.ReadFile(files, "manifest.json")
	require.NoError(t, err)
	assert.Equal(t, `["1.2.3",["win32"],"${__dirname}/server/amd64/souz-mcp.exe",["stdio"]]`,
		gjson.GetBytes(manifest, "[version,compatibility.platforms,server.mcp_config.command,server.mcp_config.args]").Raw)
	_, err = fs.Stat(files, gjson.GetBytes(manifest, "server.entry_point").Str)
	assert.NoError(t, err)
}

func TestAnyVersionBecomesASemanticOne(t *testing.T) {
	for given, want := range map[string]string{
		"1.2.3": "1.2.3", "v1.2": "1.2.0", "v1.2.3-4-g17d49b9-dirty": "1.2.3-4-g17d49b9-dirty",
		"dev": "0.0.0+dev", "1234567": "0.0.0+1234567", "release_7": "0.0.0+release-7",
	} {
		assert.Equal(t, want, semanticVersion(given))
	}
}
