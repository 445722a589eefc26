-- Macros that read one value as people spell it. Each gives NULL for what it cannot read.
-- `list_transform([x], lambda ...)[1]` names a value, so that it is computed once.

CREATE OR REPLACE TEMP MACRO trimmed(cell) AS
    nullif(trim(cell, ' ' || chr(9) || chr(10) || chr(160) || chr(8203) || chr(65279)), '');

CREATE OR REPLACE TEMP MACRO is_missing(cell) AS coalesce(
    lower(trimmed(cell)) IN ('nan', 'nat', 'null', 'none', '<none>', 'na', '<na>', 'n/a', '#n/a', '-', '\n'),
    true
);

CREATE OR REPLACE TEMP MACRO spelt_flag(cell) AS try_cast(regexp_replace(trimmed(cell), '^([01])\.0$', '\1') AS BOOLEAN);

-- What a number shows of its file's marks. 1,234 and 1.234 show nothing.
CREATE OR REPLACE TEMP MACRO mark_shown(cell) AS CASE
    WHEN regexp_matches(cell, '\d,\d{3}[.,]\d') THEN 'comma groups'
    WHEN regexp_matches(cell, '\d\.\d{3}[.,]\d') THEN 'point groups'
    WHEN regexp_matches(cell, '^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}([^\deE]|$)') THEN NULL
    WHEN regexp_matches(cell, ',\d') THEN 'comma'
    WHEN regexp_matches(cell, '\.\d') THEN 'point'
END;

-- Digits with a decimal point. `comma` and `point` say what each mark is in 1,234 and 1.234:
-- '.' for the decimal mark, '' for a group mark, and NULL if that is not known.
CREATE OR REPLACE TEMP MACRO plain_digits(digits, comma, point) AS CASE
    WHEN regexp_full_match(digits, '[1-9]\d{0,2},\d{3}') THEN replace(digits, ',', comma)
    WHEN regexp_full_match(digits, '[1-9]\d{0,2}\.\d{3}') THEN replace(digits, '.', point)
    WHEN regexp_full_match(digits, '\d*[.,]?\d*') THEN replace(digits, ',', '.')
    WHEN regexp_full_match(digits, '[1-9]\d{0,2}(,\d{3})+(\.\d*)?') THEN replace(digits, ',', '')
    WHEN regexp_full_match(digits, '[1-9]\d{0,2}(\.\d{3})+(,\d*)?') THEN translate(digits, ',.', '.')
    WHEN regexp_full_match(digits, '[1-9]\d{0,2}([\pZ''’_]\d{3})+([.,]\d*)?')
        THEN replace(regexp_replace(digits, '[^\d.,]', '', 'g'), ',', '.')
END;

-- Exact: a decimal suffix becomes an exponent, and a binary one is a power of two.
CREATE OR REPLACE TEMP MACRO scaled(digits, exponent, suffix) AS CASE
    WHEN suffix = '' THEN try_cast(digits || exponent AS DOUBLE)
    WHEN suffix[2] = 'i' THEN try_cast(digits || exponent AS DOUBLE) * 1024 ** instr('KMGTPE', suffix[1])
    ELSE try_cast(
        digits || 'e' || (coalesce(try_cast(exponent[2:] AS INTEGER), 0) + 3 * (instr('num kMGTPE', suffix[1]) - 4))
        AS DOUBLE
    )
END;

-- `suffixes` is a pattern of those allowed, and `unit` is the suffix of a number that has none.
-- Bytes with a suffix are rounded up, as Kubernetes does.
CREATE OR REPLACE TEMP MACRO spelt_number(cell, suffixes, unit, in_bytes, comma, point) AS list_transform(
    [regexp_extract(
        trimmed(cell),
        '^([+-]?)([\d.,]*\d\.?(?:[\pZ''’_]\d[\d.,]*)*)([eE][+-]?\d{1,3})?\pZ?(' || suffixes || ')$',
        ['sign', 'digits', 'exponent', 'suffix']
    )],
    lambda part: list_transform(
        [scaled(
            part.sign || plain_digits(nullif(part.digits, ''), if(part.exponent = '', comma, '.'), if(part.exponent = '', point, '.')),
            part.exponent,
            if(part.suffix = '', unit, regexp_extract(part.suffix, '^[numkKMGTPE]i?'))
        )],
        lambda amount: CASE
            WHEN part.digits = '' THEN try_cast(cell AS DOUBLE)  -- Infinity.
            WHEN NOT in_bytes OR part.suffix || unit = '' THEN amount
            WHEN part.suffix = 'm' AND amount > 0 AND amount < 1024 THEN NULL  -- Meant as M or Mi.
            ELSE ceil(amount)
        END
    )[1]
)[1];

-- The years from 1990 to 2100 tell seconds, milliseconds, microseconds and nanoseconds apart.
CREATE OR REPLACE TEMP MACRO epoch_time(ticks) AS make_timestamptz(CASE
    WHEN ticks BETWEEN 6.3e8 AND 4.1e9 THEN (ticks * 1000000)::BIGINT
    WHEN ticks BETWEEN 6.3e11 AND 4.1e12 THEN (ticks * 1000)::BIGINT
    WHEN ticks BETWEEN 6.3e14 AND 4.1e15 THEN ticks::BIGINT
    WHEN ticks BETWEEN 6.3e17 AND 4.1e18 THEN (ticks // 1000)::BIGINT
END);

-- What a date shows of its file's order. 01/02/2026 shows nothing.
CREATE OR REPLACE TEMP MACRO order_shown(cell) AS CASE
    WHEN regexp_matches(cell, '^\D*(1[3-9]|[23]\d)[-/. ]+\d\d?[-/. ]+\d{4}') THEN 'dmy'
    WHEN regexp_matches(cell, '^\D*\d\d?[-/. ]+(1[3-9]|[23]\d)[-/. ]+\d{4}') THEN 'mdy'
END;

-- `parts` are the date's three parts with dashes between them.
CREATE OR REPLACE TEMP MACRO spelt_date(parts, date_order) AS CASE
    WHEN regexp_full_match(parts, '\d{8}') THEN try_strptime(parts, '%Y%m%d')
    WHEN regexp_matches(parts, '^\d{4}-') THEN try_strptime(parts, ['%Y-%m-%d', '%Y-%b-%d', '%Y-%B-%d'])
    WHEN regexp_matches(parts, '[a-zA-Z].*-\d{4}$')
        THEN try_strptime(parts, ['%d-%b-%Y', '%d-%B-%Y', '%b-%d-%Y', '%B-%d-%Y'])
    WHEN regexp_matches(parts, '-\d{4}$') THEN CASE
        WHEN date_order = 'dmy' THEN try_strptime(parts, '%d-%m-%Y')
        WHEN date_order = 'mdy' OR try_strptime(parts, '%d-%m-%Y') = try_strptime(parts, '%m-%d-%Y')
            THEN try_strptime(parts, '%m-%d-%Y')
    END
    WHEN date_order = 'dmy' THEN try_strptime(parts, ['%d-%m-%y', '%d-%b-%y'])
    WHEN date_order = 'mdy' THEN try_strptime(parts, ['%m-%d-%y', '%b-%d-%y'])
    WHEN date_order = 'ymd' THEN try_strptime(parts, ['%y-%m-%d', '%y-%b-%d'])
END;

CREATE OR REPLACE TEMP MACRO spelt_clock(hours, minutes, seconds, half) AS CASE
    WHEN hours = '' THEN INTERVAL 0 SECONDS
    WHEN hours::INTEGER > if(half = '', 24, 12) OR minutes > '59' OR seconds[1:2] > '60' THEN NULL
    ELSE to_hours(if(half = '', hours::INTEGER, hours::INTEGER % 12 + if(lower(half) = 'p', 12, 0)))
        + to_minutes(minutes::INTEGER)
        + to_microseconds(('0' || rpad(regexp_replace(seconds, '[.,]', ''), 8, '0'))::BIGINT)
END;

-- CST, IST and BST each name several zones, so they are not here.
CREATE OR REPLACE TEMP MACRO zone_hours(name) AS MAP {
    'Z': 0, 'UTC': 0, 'GMT': 0, 'WET': 0, 'WEST': 1, 'CET': 1, 'CEST': 2, 'EET': 2, 'EEST': 3,
    'MSK': 3, 'SGT': 8, 'HKT': 8, 'JST': 9, 'KST': 9, 'AEST': 10, 'AEDT': 11, 'NZST': 12, 'NZDT': 13,
    'EDT': -4, 'EST': -5, 'CDT': -5, 'MDT': -6, 'MST': -7, 'PDT': -7, 'PST': -8
}[upper(name)];

-- An offset holds over a name beside it, as in Go's `+0100 CET`.
CREATE OR REPLACE TEMP MACRO in_zone(wall, sign, hours, minutes, name, default_zone) AS CASE
    WHEN sign <> '' THEN CASE WHEN hours::INTEGER <= 14 AND minutes <= '59' THEN make_timestamptz(
        epoch_us(wall) - (sign || '60000000')::BIGINT * (hours::INTEGER * 60 + ('0' || minutes)::INTEGER)
    ) END
    WHEN name LIKE '%/%' THEN try_cast(wall::VARCHAR || ' ' || name AS TIMESTAMPTZ)
    WHEN name <> '' THEN make_timestamptz(epoch_us(wall) - zone_hours(name) * 3600000000)
    ELSE timezone(default_zone, wall)
END;

CREATE OR REPLACE TEMP MACRO spelt_time(cell, date_order, default_zone) AS CASE
    -- A spreadsheet has rounded it to hours.
    WHEN regexp_matches(cell, '^\s*\d[.,]\d{1,5}E\+\d+\s*$') THEN NULL
    WHEN regexp_matches(cell, '^\s*(\d{9,13}|\d{15,19})\s*$') THEN epoch_time(try_cast(cell AS BIGINT))
    WHEN regexp_matches(cell, '^\s*\d+[.,]\d+([eE]\+?\d+)?\s*$')
        THEN epoch_time(try_cast(replace(cell, ',', '.') AS DOUBLE))
    ELSE list_transform(
        [regexp_extract(
            trimmed(cell),
            '(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?'
            || '(\d{8}|\d{4}[-/. ]+\w+?[-/. ]+\d\d?|\w+[-/. ]+\w+[-/., ]+(?:\d{4}|\d\d))'
            || '(?:(?:t|[\pZ,@_]*)(\d\d?):?(\d\d)(?::?(\d\d(?:[.,]\d+)?))?\pZ*(?:([ap])\.?m\.?)?'
            || '\pZ*(?:(?:utc|gmt)?([+-])(\d\d?):?(\d\d)?)?)?'
            || '\pZ*[(\[]?([a-z][\w/+ -]*)?[)\]]?$',
            ['day', 'hours', 'minutes', 'seconds', 'half', 'sign', 'east_hours', 'east_minutes', 'zone']
        )],
        lambda part: list_transform(
            [
                spelt_date(
                    regexp_replace(part.day, '[-/., ]+', '-', 'g'),
                    -- Nobody writes the month first with points.
                    coalesce(date_order, if(regexp_matches(part.day, '^\d\d?\.\d\d?\.\d{4}$'), 'dmy', NULL))
                )
                + spelt_clock(part.hours, part.minutes, part.seconds, part.half)
            ],
            lambda wall: in_zone(wall, part.sign, part.east_hours, part.east_minutes, part.zone, default_zone)
        )[1]
    )[1]
END;
