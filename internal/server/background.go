package server

import "github.com/usher/usher/internal/controller"

// BackgroundOptions say what the leader does beside admission.
type BackgroundOptions struct{}

// backgroundControllers makes, on every replica, the controllers that work on the leader.
func backgroundControllers(*controller.Host, BackgroundOptions) []controller.Controller { return nil }
