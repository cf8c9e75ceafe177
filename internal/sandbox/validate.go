package sandbox

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/labstack/echo/v4"
)

const maxBodyBytes = 32 << 20

// checkRequest refuses a request that does not fit the operation's description. It does not call
// openapi3filter.ValidateRequest, which picks the much slower JSON Schema 2020-12 mode for an
// OpenAPI 3.1 file.
func checkRequest(operation *openapi3.Operation) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if err := checkParameters(c, operation.Parameters); err != nil {
				return err
			}
			if operation.RequestBody != nil {
				if err := checkBody(c, operation.RequestBody.Value); err != nil {
					return err
				}
			}
			return next(c)
		}
	}
}

func checkParameters(c echo.Context, parameters openapi3.Parameters) error {
	input := &openapi3filter.RequestValidationInput{Request: c.Request(), PathParams: map[string]string{}}
	for _, name := range c.ParamNames() {
		input.PathParams[name] = c.Param(name)
	}
	for _, parameter := range parameters {
		if openapi3filter.ValidateParameter(c.Request().Context(), input, parameter.Value) != nil {
			return invalidRequest("The %s parameter %s is missing or not valid.", parameter.Value.In, parameter.Value.Name)
		}
	}
	return nil
}

// checkBody validates the JSON body and keeps its value for the binder.
func checkBody(c echo.Context, described *openapi3.RequestBody) error {
	request := c.Request()
	media := described.Content.Get(request.Header.Get(echo.HeaderContentType))
	if media == nil {
		return invalidRequest("The body must be sent as application/json.")
	}
	if request.Body == nil {
		request.Body = http.NoBody // Only a request that never crossed a socket has none.
	}
	body, err := io.ReadAll(http.MaxBytesReader(c.Response(), request.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return echo.ErrStatusRequestEntityTooLarge
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	var value any
	if err != nil || !json.Valid(body) || decoder.Decode(&value) != nil {
		return invalidRequest("The body is not JSON.")
	}
	c.Set(validatedBody, value)
	return checkValue("body", media.Schema.Value, value)
}

// checkValue names the place and the reason of the first mismatch. The library's own error text
// would also print the schema and the caller's value.
func checkValue(name string, schema *openapi3.Schema, value any) error {
	err := schema.VisitJSON(value)
	if err == nil {
		return nil
	}
	path, reason := []string{name}, "value is not valid"
	// An allOf reports only that a branch failed; the cause is further down the chain.
	for mismatch, ok := errors.AsType[*openapi3.SchemaError](err); ok; mismatch, ok = errors.AsType[*openapi3.SchemaError](mismatch.Origin) {
		path, reason = append(path, mismatch.JSONPointer()...), mismatch.Reason
	}
	return invalidRequest("%s: %s.", strings.Join(path, "."), reason)
}
