from alsobought.reading.rows.sieve import Sieve as Sieve
