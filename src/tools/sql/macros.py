"""SQL functions that every connection has.

`div_round(a, b, places)` is a / b, exact, rounded half away from zero to a DECIMAL of `places` (0 to 12) decimals,
and NULL where b is 0. DuckDB's own `/` and `avg` give a DOUBLE, which gets half of all half-cent ties wrong.
"""

# A number is read from its printed form as digits and a power of ten, which is exact for every integer and DECIMAL,
# and takes a DOUBLE as it prints. The rest is integer arithmetic. Each `[x].apply(lambda ...)[1]` is a let-binding:
# a macro would otherwise copy its argument to each place that uses it.
MACROS = """
CREATE MACRO _digits(printed) AS replace(ltrim(split_part(printed, 'e', 1), '-'), '.', '');

CREATE MACRO _power(printed) AS
    coalesce(try_cast(split_part(printed, 'e', 2) AS INTEGER), 0)
    - length(split_part(split_part(printed, 'e', 1), '.', 2));

CREATE MACRO _rounded_quotient(a, b, places) AS
    [{'a': a::VARCHAR, 'b': b::VARCHAR}]
    .apply(lambda _text: {
        'a': _digits(_text['a']),
        'b': _digits(_text['b']),
        'shift': places + _power(_text['a']) - _power(_text['b']),
        'sign': if(starts_with(_text['a'], '-') = starts_with(_text['b'], '-'), 1, -1)})
    .apply(lambda _parts: {
        'a': (_parts['a'] || repeat('0', _parts['shift']))::HUGEINT,
        'b': nullif((_parts['b'] || repeat('0', -_parts['shift']))::HUGEINT, 0),
        'sign': _parts['sign']})
    .apply(lambda _whole: _whole['sign'] * ((_whole['a'] + _whole['b'] // 2) // _whole['b']))[1];

CREATE MACRO div_round(a, b, places := 2) AS round(
    if(places BETWEEN 0 AND 12,
        _rounded_quotient(a, b, places) * (10 ** (12 - places))::BIGINT,
        error('div_round takes 0 to 12 places')
    )::DECIMAL(38, 0) * 0.000000000001,
    places);
"""
