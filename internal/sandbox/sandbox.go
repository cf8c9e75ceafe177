// Package sandbox is a stateful stand-in for the souz API, so that the product can be tried and
// tested with no account and no spend. It checks keys and requests against the API description and
// really routes. All of its data is invented.
package sandbox

import (
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/labstack/echo/v4"

	"souz-mcp/gen/souz"
	api "souz-mcp/gen/souzserver"
)

const currency = "RUB"

// Options shape a sandbox. The zero value is the usual one.
type Options struct {
	// Models pads the catalog to this many models. The built-in ones are always there.
	Models int
	// MergePatch makes PATCH /v1/settings merge routing_options as RFC 7396 says. By default it
	// replaces them whole. Which of the two the live API does is not known.
	MergePatch bool
}

// server implements the generated strict interface. Its methods refuse by returning a *refusal.
type server struct {
	catalog     *catalog
	account     *account
	completions atomic.Int64
}

// New returns the API with an account of its own. It is safe for concurrent use.
func New(options Options) (http.Handler, error) {
	if options.Models < 0 {
		return nil, fmt.Errorf("sandbox: cannot pad the catalog to %d models", options.Models)
	}
	spec, err := souz.GetSpec()
	if err != nil {
		return nil, fmt.Errorf("sandbox: load the API description: %w", err)
	}

	// The strict server checks neither keys nor schemas.
	guards := map[string][]echo.MiddlewareFunc{}
	for _, path := range spec.Paths.Map() {
		for _, operation := range path.Operations() {
			guards[operation.OperationID] = []echo.MiddlewareFunc{checkKey(spec, operation), checkRequest(operation)}
		}
	}

	handlers := api.NewStrictHandler(&server{
		catalog: newCatalog(options.Models),
		account: newAccount(spec.Components.Schemas["AccountRouting"].Value, options.MergePatch),
	}, nil)

	app := echo.New()
	app.HTTPErrorHandler = writeRefusal
	app.Binder = binder{}
	api.RegisterHandlersWithOptions(app, handlers, api.RegisterHandlersOptions{OperationMiddlewares: guards})
	return app, nil
}
