-- The hundred labelled subjects of highest score at each checkpoint.

CREATE VIEW internal_leaders AS
SELECT run, rounds, label, place
FROM (
    SELECT run, rounds, label, row_number() OVER (PARTITION BY run, rounds ORDER BY score DESC, subject) AS place
    FROM internal_checkpoint_scores
)
WHERE place <= 100;
