-- Every category id that the model's verdicts and guesses name.
SELECT category FROM verdicts
UNION
SELECT category FROM guesses;
