package sandbox_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"souz-mcp/internal/sandbox"
)

func TestEveryKeyOnEveryOperation(t *testing.T) {
	h := start(t, sandbox.Options{})
	statuses := map[string]int{"missing_api_key": 401, "invalid_api_key": 401, "wrong_key_type": 403, "insufficient_role": 403}
	needsAPIKey := map[string]string{noKey: "missing_api_key", adminKey: "wrong_key_type", viewerKey: "wrong_key_type"}
	needsManagementKey := map[string]string{noKey: "missing_api_key", apiKey: "wrong_key_type"}
	needsDeveloper := map[string]string{noKey: "missing_api_key", apiKey: "wrong_key_type", viewerKey: "insufficient_role"}

	for name, operation := range map[string]struct {
		call     func(key string) reply
		refusals map[string]string
	}{
		"listModels":           {func(key string) reply { return h.models(key, nil) }, nil},
		"getModel":             {func(key string) reply { return h.card(key, nano) }, nil},
		"listChannels":         {func(key string) reply { return h.channels(key, nano) }, nil},
		"previewRouting":       {func(key string) reply { return h.preview(key, nano, `{}`) }, nil},
		"getSettings":          {h.settings, needsManagementKey},
		"updateSettings":       {func(key string) reply { return h.patch(key, `{}`) }, needsDeveloper},
		"createChatCompletion": {func(key string) reply { return h.chat(key, `{`+hello+`}`) }, needsAPIKey},
		"getJob":               {func(key string) reply { return h.job(key, "job_running") }, needsAPIKey},
	} {
		assert.NotContains(t, operation.call("sk_junk").refused(http.StatusUnauthorized, "invalid_api_key"), "sk_junk")
		for _, key := range []string{noKey, apiKey, adminKey, viewerKey} {
			if code, refused := operation.refusals[key]; refused {
				operation.call(key).refused(statuses[code], code)
			} else {
				assert.Equal(t, http.StatusOK, operation.call(key).status, "%s with %q", name, key)
			}
		}
	}
}

func TestKeysAreCheckedFirst(t *testing.T) {
	h := start(t, sandbox.Options{})
	h.job("junk", "job_unknown").refused(http.StatusUnauthorized, "invalid_api_key")
	h.job(apiKey, "job_unknown").refused(http.StatusNotFound, "job_not_found")
	h.chat(noKey, `{`).refused(http.StatusUnauthorized, "missing_api_key")
	h.patch(viewerKey, `{"preset":1}`).refused(http.StatusForbidden, "insufficient_role")
}
