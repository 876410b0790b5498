"""Settings, and their resolution into specs."""
