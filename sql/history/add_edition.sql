-- Add an edition of the taxonomy.
INSERT INTO editions VALUES ($run, $parent, $forward, $back);
