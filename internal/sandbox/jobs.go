package sandbox

import (
	"context"
	"net/http"

	api "souz-mcp/gen/souzserver"
)

var errJobNotFound = &refusal{http.StatusNotFound, "job_not_found", "No such job."}

// jobs never change: job_running runs for ever, so that a wait for it always times out.
var jobs = []api.Job{
	{
		ID: "job_succeeded", Model: "flux-2", Status: "succeeded", Channel: new("blue"),
		Attempts: []api.JobAttempt{
			{Channel: "green", Status: "failed", Error: problem("upstream_timeout", "The channel did not answer in time.")},
			{Channel: "blue", Status: "succeeded"},
		},
		Result:   &object{"images": 1, "size": "1024x1024", "seed": 20417},
		Files:    &[]api.JobFile{{URL: "https://sandbox.invalid/files/job_succeeded/1.png", ContentType: new("image/png")}},
		Cost:     new(int64(3_080_000)),
		Currency: currency,
	},
	{
		ID: "job_failed", Model: "veo-3", Status: "failed", Channel: new("green"),
		Attempts: []api.JobAttempt{
			{Channel: "green", Status: "failed", Error: problem("content_policy", "The channel refused the prompt.")},
		},
		Error:    problem("content_policy", "The prompt breaks the model's content policy."),
		Cost:     new(int64(0)),
		Currency: currency,
	},
	{
		ID: "job_running", Model: "suno-v5", Status: "running", Channel: new("green"),
		Attempts: []api.JobAttempt{{Channel: "green", Status: "running"}},
		Currency: currency,
	},
}

func (s *server) GetJob(_ context.Context, request api.GetJobRequestObject) (api.GetJobResponseObject, error) {
	for _, job := range jobs {
		if job.ID == request.ID {
			return api.GetJob200JSONResponse(job), nil
		}
	}
	return nil, errJobNotFound
}
