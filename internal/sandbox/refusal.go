package sandbox

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"
	"github.com/oapi-codegen/nullable"

	api "souz-mcp/gen/souzserver"
)

// refusal is an error that the caller gets to read. Its message never quotes a key or a prompt.
type refusal struct {
	status  int
	code    string
	message string
}

func (r *refusal) Error() string { return r.message }

func invalidRequest(format string, args ...any) *refusal {
	return &refusal{http.StatusBadRequest, "invalid_request", fmt.Sprintf(format, args...)}
}

func problem(code, message string) *api.Problem {
	return &api.Problem{Code: nullable.NewNullableWithValue[any](code), Message: message}
}

// writeRefusal gives every error, Echo's own included, the API's error shape.
func writeRefusal(err error, c echo.Context) {
	if c.Response().Committed {
		return
	}
	refused := asRefusal(err)
	// A write fails only when the caller has gone, and then there is no one to tell.
	_ = c.JSON(refused.status, api.ErrorReply{Error: *problem(refused.code, refused.message)})
}

func asRefusal(err error) *refusal {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused
	}
	status := http.StatusInternalServerError
	if failure, ok := errors.AsType[*echo.HTTPError](err); ok {
		status = failure.Code
	}
	// Echo's own text may quote the request.
	if status == http.StatusBadRequest {
		return invalidRequest("A value in the request does not fit its type.")
	}
	text := http.StatusText(status)
	return &refusal{status, strings.ReplaceAll(strings.ToLower(text), " ", "_"), text + "."}
}
