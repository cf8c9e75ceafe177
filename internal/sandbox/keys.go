package sandbox

import (
	"context"
	"net/http"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/labstack/echo/v4"
)

type key struct {
	scheme   string // The security scheme, as the API description names it.
	readOnly bool
}

// keys all belong to the one account.
var keys = map[string]key{
	"sk_demo":   {scheme: "apiKey"},
	"mk_demo":   {scheme: "managementKey"},
	"mk_viewer": {scheme: "managementKey", readOnly: true},
}

var (
	errMissingKey       = &refusal{http.StatusUnauthorized, "missing_api_key", "This operation needs a key: send it as a Bearer token in Authorization."}
	errUnknownKey       = &refusal{http.StatusUnauthorized, "invalid_api_key", "The sandbox does not know this key."}
	errWrongKeyType     = &refusal{http.StatusForbidden, "wrong_key_type", "This operation needs the other kind of key."}
	errInsufficientRole = &refusal{http.StatusForbidden, "insufficient_role", "Changing settings needs the developer role or higher."}
)

// keySent marks the context of a request that carries one of the account's keys.
type keySent struct{}

func hasKey(ctx context.Context) bool { return ctx.Value(keySent{}) != nil }

// checkKey enforces the operation's security requirements.
func checkKey(spec *openapi3.T, operation *openapi3.Operation) echo.MiddlewareFunc {
	requirements := spec.Security
	if operation.Security != nil {
		requirements = *operation.Security
	}
	keyless := len(requirements) == 0
	schemes := map[string]bool{}
	for _, requirement := range requirements {
		keyless = keyless || len(requirement) == 0
		for scheme := range requirement {
			schemes[scheme] = true
		}
	}

	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			request := c.Request()
			authorization := request.Header.Get(echo.HeaderAuthorization)
			sent, known := keys[bearerToken(authorization)]
			switch {
			case authorization == "" && keyless:
				return next(c)
			case authorization == "":
				return errMissingKey
			case !known:
				return errUnknownKey
			case !keyless && !schemes[sent.scheme]:
				return errWrongKeyType
			case sent.readOnly && request.Method == http.MethodPatch:
				return errInsufficientRole
			}
			c.SetRequest(request.WithContext(context.WithValue(request.Context(), keySent{}, true)))
			return next(c)
		}
	}
}

func bearerToken(authorization string) string {
	scheme, token, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}
