-- Label every row of node_facts as what it is, when its dollars could not be converted.
UPDATE node_facts SET currency = 'USD';
