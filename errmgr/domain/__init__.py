"""Pure rules: events, trace keys, templates, resolution and causes. No I/O."""
