"""The reasons for abstaining, other than those that a policy gives for its precision."""

EMPTY_TEXT = "the text is empty"
NO_KNOWN_WORDS = "no known words"
REJECTED_TEXT = "a reviewer found that no category fits this text"
LIKE_REJECTED_TEXTS = "the text is like those for which reviewers found that no category fits"
CONFLICTING_LABELS = "the text is stored with conflicting labels"
STORED_TOO_SELDOM = "the text is stored too seldom for its label to be that sure"
NOT_CONFIRMED = "the gold sample does not confirm the text's stored label"
NO_CATEGORY_LEFT = "the rules leave no category"
CLASHING_RULES = "rules give different answers"
RULE_NOT_CONFIRMED = "the gold sample does not confirm the rule's answer"
OUTSIDE_BRANCHES = "the likeliest answer lies outside the categories that were asked for"

NO_CATEGORY_FITS = frozenset({REJECTED_TEXT, LIKE_REJECTED_TEXTS})
"""With these, the answer is that the text belongs in none of its candidates."""
AT_ANY_PRECISION = NO_CATEGORY_FITS | {EMPTY_TEXT, NO_KNOWN_WORDS, NO_CATEGORY_LEFT, CLASHING_RULES}
"""With these, a text gets no label even if no precision is asked for."""
