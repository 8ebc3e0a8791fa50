"""Running a plan: starting, tuning and advancing chains, and recording their draws."""
