package sandbox

import (
	"github.com/labstack/echo/v4"
	"github.com/oapi-codegen/runtime"

	api "souz-mcp/gen/souzserver"
)

// validatedBody is the Echo context's key for the body that checkBody decoded.
const validatedBody = "validated body"

// binder gives the strict server exactly the body that was validated. Echo's own would decode it
// again, and take an unknown, unchecked member "N" for "n".
type binder struct{}

func (binder) Bind(target any, c echo.Context) error {
	body, _ := c.Get(validatedBody).(object)
	if runtime.BindJSONValue(body, target) != nil {
		return echo.ErrBadRequest
	}
	// Binding rounds free-form numbers to float64, and settings must keep them as they were sent.
	if patch, ok := target.(*api.SettingsPatch); ok && patch.RoutingOptions != nil {
		*patch.RoutingOptions, _ = body["routing_options"].(object)
	}
	return nil
}
