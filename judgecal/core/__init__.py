"""Items, judgments and specs, and the small tools that every layer uses."""
