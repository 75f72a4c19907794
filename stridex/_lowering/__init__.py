"""From a selection to `lax` calls in the storage's own frame. See docs/architecture.md."""
