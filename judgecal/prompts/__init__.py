"""Judge prompts, and how an item fills one."""
