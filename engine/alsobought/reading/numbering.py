from alsobought.reading.columns.numbering import IdColumn as IdColumn
