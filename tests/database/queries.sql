-- Each line: the most rows that may leave the server, and a query. Orders has 3,000 rows, and customers 60.
1 SELECT count(*) FROM orders;
1 SELECT sum(price * quantity), avg(price), avg(quantity), min(day), max(placed), count(price), sum(quantity * quantity * -1) FROM orders
1 SELECT sum(fee), avg(fee), sum(weight), max(weight), sum(id - 5000), sum(quantity // 7), sum(quantity % 7), sum(quantity / 3) FROM orders
0 SELECT count(*), sum(price), avg(price), count(DISTINCT status), count_if(price > 1) FROM orders WHERE id < 0
0 SELECT 'all' AS label, count(*) FROM orders WHERE id < 0 GROUP BY ALL
5 SELECT status, count(*), round(avg(price), 2), div_round(sum(price), count(price), 2) FROM orders GROUP BY ALL ORDER BY ALL
56 SELECT customer_id, avg(price)::VARCHAR, round(avg(price), 2), avg(price * quantity)::VARCHAR FROM orders GROUP BY 1
7 SELECT region, count(*) FROM customers GROUP BY region ORDER BY region
1 SELECT count(*) FILTER (region = 'North'), count(*) FILTER (region IN ('Süd', '😀')), count(*) FILTER (region > 'Sud'), count(DISTINCT region) FROM customers
9 SELECT id FROM customers WHERE region = 'north'
1 SELECT count(*) FROM customers WHERE region NOT IN ('North', '') AND name LIKE 'Customer 1%' AND name NOT LIKE 'customer%'
8 SELECT note, count(*) FROM orders GROUP BY note
1 SELECT count(DISTINCT note), count(*) FILTER (note = 'it''s 5% \ off'), count_if(note = '''; DROP TABLE orders; --') FROM orders
1 SELECT sum(price) FILTER (status <> 'returned'), sum(CASE WHEN gift THEN price ELSE 0 END), count_if(gift = true), sum((price > 50)::INT) FROM orders
5 SELECT sum(price) FILTER (lower(status) = 'paid'), avg(price) FILTER (status ILIKE 'P%'), count(*) FROM orders
5 SELECT count(*) FROM orders WHERE lower(trim(status)) = 'paid' AND price BETWEEN 10 AND 20.5
18 SELECT strftime(day, '%Y-%m') AS month, sum(price) AS price FROM orders GROUP BY month HAVING price > 100 ORDER BY price DESC
4 SELECT date_trunc('month', placed) AS month, count(*) FROM orders WHERE placed >= '2024-02-01' GROUP BY 1 ORDER BY 1
9 SELECT date_trunc('quarter', day), year(day), extract(quarter FROM day), date_trunc('year', day), count(*) FROM orders GROUP BY ALL
24 SELECT hour(placed), count(*) FROM orders WHERE placed::DATE <> DATE '2024-02-01' AND placed < TIMESTAMPTZ '2024-03-01 00:00:00+09' GROUP BY 1
100 SELECT dayname(placed), strftime(placed, '%d %b'), date_trunc('week', placed), count(*) FROM orders GROUP BY ALL
3000 SELECT (placed AT TIME ZONE 'Asia/Tokyo')::DATE AS there, count(*) FROM orders GROUP BY 1
1 SELECT sum(price) FROM orders WHERE strftime(day, '%Y-%m') = $month AND price > $least AND status = $Status
1 SELECT count(*) FROM orders WHERE day >= ($month || '-01')::DATE AND day < ($month || '-01')::DATE + INTERVAL 1 MONTH AND day <= current_date
1 SELECT count(*) FROM orders WHERE day >= $day AND weight = 0.3 AND price / 3 > 10.1 AND day < '2025-01-01 12:00:00'
1 SELECT sum(round(price * 0.05, 2)), sum((price * 1.175)::DECIMAL(18, 2)), sum(abs(-quantity)), sum(coalesce(price, 1)), count(nullif(status, 'paid')) FROM orders
3000 SELECT sum(price / quantity), sum(round(weight * 5)), sum(price::INTEGER) FROM orders WHERE quantity <> 0
3000 SELECT status, median(price), quantile_cont(price, 0.25), percentile_cont(0.9) WITHIN GROUP (ORDER BY price), stddev(weight), geomean(id) FROM orders GROUP BY 1
1100 SELECT median(price) FROM orders WHERE status = 'paid'
5 SELECT DISTINCT status FROM orders ORDER BY status NULLS FIRST
5 SELECT status, count(DISTINCT customer_id), sum(price) FROM orders GROUP BY status
45 SELECT upper(status), count(DISTINCT customer_id), min(status) FROM orders GROUP BY 1
10 SELECT status, gift, grouping(status), sum(price) FROM orders GROUP BY ROLLUP (status, gift)
3 SELECT year(day) + 1, CASE WHEN year(day) = 2024 THEN 'old' END, count(*) FROM orders GROUP BY year(day)
3 SELECT CASE WHEN price < 10 THEN 'low' WHEN price < 50 THEN 'Low' ELSE 'high' END AS band, count(*) n, n * 2 FROM orders GROUP BY band
5 SELECT status, sum(price) / sum(sum(price)) OVER () FROM orders GROUP BY 1 QUALIFY rank() OVER (ORDER BY sum(price) DESC) < 3
6 SELECT status, sum(price) / (SELECT sum(price) FROM orders) AS share FROM orders GROUP BY 1
7 SELECT c.region, sum(o.price), avg(o.day - c.joined), max(date_diff('day', joined, day)) FROM orders o JOIN customers c ON c.id = o.customer_id GROUP BY 1
7 SELECT region, count(*), count(o.id) FROM customers c LEFT JOIN orders o ON c.id = o.customer_id AND o.status = 'paid' GROUP BY 1
1 SELECT count(*) FROM customers c LEFT JOIN orders o ON c.id = o.customer_id WHERE o.id IS NULL
1 SELECT count(*) FROM customers a, customers b WHERE a.region = b.region AND a.id < b.id
60 SELECT id, sum(price) FROM orders JOIN customers USING (id) GROUP BY id
3060 SELECT count(*), count(c.id) FROM orders o FULL JOIN customers c ON c.id = o.customer_id AND o.price > 80 WHERE coalesce(o.id, 0) < 100
440 SELECT median(price) FROM orders o JOIN customers c ON c.id = o.customer_id WHERE region = 'North '
5 SELECT status, sum(price), count(*), max(target) FROM orders JOIN targets USING (status) GROUP BY status
5 SELECT t.target, count(*), avg(o.price) FROM targets t JOIN orders o ON o.status = t.status WHERE o.price > 5 GROUP BY 1
5 SELECT target, count(*) FROM orders o LEFT JOIN targets t ON o.status = t.status GROUP BY 1
3000 SELECT target, count(*), sum(coalesce(price, 1)) FROM targets t LEFT JOIN orders o ON o.status = t.status WHERE price IS NULL OR price > 80 GROUP BY 1
3000 SELECT sum(price * target) FROM orders JOIN targets USING (status)
5 WITH sold AS (SELECT *, price * quantity AS revenue FROM orders WHERE gift) SELECT status, sum(revenue) FROM sold GROUP BY 1
56 WITH spent AS (SELECT customer_id, sum(price) AS total FROM orders GROUP BY 1) SELECT median(total), count(*) FROM spent
5 WITH orders AS (SELECT status, 2 * price AS price FROM orders) SELECT status, sum(price) FROM orders GROUP BY 1
1 SELECT round(figure, 1) FROM (SELECT avg(price) FROM (SELECT price FROM orders WHERE day < '2024-06-01')) AS _(figure)
5 SELECT CASE WHEN count(DISTINCT item) > 1 THEN error('tie') ELSE min(item) END FROM (SELECT status AS item FROM orders GROUP BY 1 QUALIFY rank() OVER (ORDER BY sum(price) DESC) = 1)
105 SELECT * FROM orders ORDER BY price DESC, id LIMIT 3 OFFSET 2
103 SELECT id, -price AS price FROM orders ORDER BY price NULLS FIRST, 1 LIMIT 3
103 SELECT status, id FROM orders ORDER BY status DESC, id DESC LIMIT 3
3000 SELECT note, id FROM orders WHERE note LIKE 'x%' ORDER BY note DESC, id LIMIT 2
102 SELECT c.name, o.id FROM orders o JOIN customers c ON c.id = o.customer_id ORDER BY o.price DESC, o.id LIMIT 2
5 SELECT count(*) FROM (FROM orders LIMIT 5)
3000 SELECT id, sum(price) OVER () FROM orders ORDER BY id LIMIT 1
3000 SELECT * EXCLUDE (note) FROM orders QUALIFY row_number() OVER (PARTITION BY status ORDER BY id DESC) = 1
3000 SELECT * FROM orders
400 SELECT name FROM customers c WHERE NOT EXISTS (SELECT 1 FROM orders o WHERE o.customer_id = c.id AND price > 80)
3060 SELECT region, sum((SELECT count(*) FROM orders WHERE customer_id = customers.id)) FROM customers GROUP BY 1
3001 SELECT count(*) FROM orders WHERE price > (SELECT avg(price) FROM orders)
20 SELECT id FROM orders WHERE id < 5 UNION ALL SELECT quantity FROM orders WHERE id > 2990
60 SELECT c FROM customers c WHERE id = 3
60 SELECT max(COLUMNS('id|joined')) FROM customers
60 PIVOT (SELECT region, year(joined) AS y FROM customers) ON y USING count(*)
60 SELECT count(*) FROM query_table('customers')
60 SELECT column_name, min FROM (SUMMARIZE customers)
60 SELECT list_sum(list(id).apply(lambda id: id + 1)), max(region.upper()) FROM customers
3000 SELECT count(*) BETWEEN 1200 AND 1800, count(DISTINCT status) FROM orders WHERE random() < 0.5
60 WITH RECURSIVE chain(n) AS (SELECT 1 UNION ALL SELECT id + 1 FROM chain JOIN customers ON id = n WHERE id < 9) SELECT sum(n) FROM chain
0 DESCRIBE customers
