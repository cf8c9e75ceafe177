package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// archive returns a platform's archive and its file name. It holds one directory, with the binary and the docs.
func (r release) archive(name, system, processor string) (fileName string, archive []byte, err error) {
	stage := filepath.Join(r.stage, "archive", name)
	directory := filepath.Join(stage, name)
	if err := os.CopyFS(directory, os.DirFS(r.binaryDirectory(system, processor))); err != nil {
		return "", nil, err
	} else if err := os.CopyFS(filepath.Join(directory, "docs"), os.DirFS("docs")); err != nil {
		return "", nil, err
	}
	for _, page := range []string{"README.md", "README.ru.md", "CHANGELOG.md"} {
		text, err := os.ReadFile(page)
		if err != nil {
			return "", nil, err
		} else if err := os.WriteFile(filepath.Join(directory, page), text, 0o644); err != nil {
			return "", nil, err
		}
	}
	pack, extension := packTarGzip, ".tar.gz"
	if system == "windows" {
		pack, extension = packZip, ".zip"
	}
	archive, err = pack(os.DirFS(stage))
	return name + extension, archive, err
}

func packTarGzip(files fs.FS) ([]byte, error) {
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	err := errors.Join(archive.AddFS(files), archive.Close(), compressed.Close())
	return packed.Bytes(), err
}

// packZip writes no entries for directories, on which the official unpacker of bundles fails.
func packZip(files fs.FS) ([]byte, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return addToZip(archive, files, path)
	})
	err = errors.Join(err, archive.Close())
	return packed.Bytes(), err
}

func addToZip(archive *zip.Writer, files fs.FS, path string) error {
	content, err := fs.ReadFile(files, path)
	if err != nil {
		return err
	}
	info, err := fs.Stat(files, path)
	if err != nil {
		return err
	}
	header := &zip.FileHeader{Name: path, Method: zip.Deflate, Modified: info.ModTime()}
	header.SetMode(info.Mode())
	file, err := archive.CreateHeader(header)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return err
}
