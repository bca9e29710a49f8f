package engine

import "github.com/usher/usher/internal/result"

// HasPhase reports whether any rule at all belongs to a phase.
func (e *Engine) HasPhase(phase result.Phase) bool { return len(e.everything[phase]) > 0 }
