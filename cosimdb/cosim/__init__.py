"""The default method: a shortlist, a ranker over the counts, and weights and bridges by cluster."""
