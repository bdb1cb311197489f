#!/bin/sh
# File new products into the taxonomy of an invented outdoor shop. Run this from the checkout.
set -e
cosimdb ingest store docs/example/products.csv --hierarchy docs/example/taxonomy.csv
cosimdb retrain store --set cluster_documents=20
cosimdb classify store --top 2 --format table \
    --text "red kayak for the sea" --text "small gas cooker" --text "warm gloves"
