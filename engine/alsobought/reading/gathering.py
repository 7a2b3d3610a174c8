from alsobought.reading.columns.gathering import blaming as blaming
