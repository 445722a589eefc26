-- No rows: defines a sum whose last digit does not depend on the order in which threads add.
-- It adds whole multiples of 2^-64, and so holds totals up to 9e18.
CREATE TEMP MACRO steady_sum(amount) AS sum((amount * 2 ** 64)::HUGEINT) / 2 ** 64;
