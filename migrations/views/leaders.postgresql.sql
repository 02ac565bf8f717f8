-- The hundred labelled subjects of highest score at each checkpoint. LIMIT spares a sort of all the others.

CREATE VIEW internal_leaders AS
SELECT r.name AS run, c.rounds, top.label,
       row_number() OVER (PARTITION BY r.name, c.rounds ORDER BY top.score DESC, top.subject) AS place
FROM runs r
CROSS JOIN internal_checkpoints c
CROSS JOIN LATERAL (
    SELECT label, score, subject
    FROM internal_checkpoint_scores s
    WHERE s.run = r.name AND s.rounds = c.rounds
    ORDER BY score DESC, subject
    LIMIT 100
) top;
