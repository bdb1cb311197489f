"""The method of Grimal and Bisson: route to a cluster, then let its nearest documents vote."""
