-- Whether documents here may well have several labels. A few strays do not count.
SELECT coalesce(avg(len(labels)) > 1.02, FALSE) AS several FROM documents WHERE len(labels) > 0;
