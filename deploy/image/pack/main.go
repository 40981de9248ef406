// Command pack turns a tar of files into a one-layer image, with no container
// engine. The result suits `docker load`, `ctr images import` and `crane push`,
// and depends on nothing but the arguments.
package main

import (
	"log"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/spf13/pflag"
)

func main() {
	var (
		layer      = pflag.String("layer", "", "tar of the image's files")
		tag        = pflag.String("tag", "", "the image's name and tag")
		arch       = pflag.String("arch", "", "architecture, as GOARCH")
		entrypoint = pflag.String("entrypoint", "", "path of the program in the image")
		created    = pflag.Int64("created", 0, "creation time, in seconds since 1970")
		labels     = pflag.StringToString("label", nil, "key=value")
		output     = pflag.String("output", "", "file to write")
	)
	pflag.Parse()

	config := v1.ConfigFile{
		OS:           "linux",
		Architecture: *arch,
		Created:      v1.Time{Time: time.Unix(*created, 0).UTC()},
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{*entrypoint},
			User:       "65532:65532",
			Labels:     *labels,
		},
	}
	if err := pack(&config, *layer, *tag, *output); err != nil {
		log.Fatal(err)
	}
}

func pack(config *v1.ConfigFile, layerPath, tag, output string) error {
	reference, err := name.NewTag(tag, name.StrictValidation)
	if err != nil {
		return err
	}
	layer, err := tarball.LayerFromFile(layerPath)
	if err != nil {
		return err
	}
	image, err := mutate.ConfigFile(empty.Image, config)
	if err != nil {
		return err
	}
	image, err = mutate.Append(image, mutate.Addendum{Layer: layer, History: v1.History{Created: config.Created}})
	if err != nil {
		return err
	}
	return tarball.WriteToFile(output, reference, image)
}
