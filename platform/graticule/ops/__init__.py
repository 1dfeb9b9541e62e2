"""Health, the admin console and the sweeper."""
