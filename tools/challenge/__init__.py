"""Every method on the LSHTC tasks, and the challenge's scalability test."""
