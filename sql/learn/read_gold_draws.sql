-- The id hash of every gold document.
SELECT draw(id) AS draw FROM gold;
