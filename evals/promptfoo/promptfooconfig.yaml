description: The sample tasks, posted to /api/ as a caller posts them

# The provider sends files, not a prompt, so this only names the row.
prompts: ["{{task}}"]

providers:
  - id: http
    label: analyst
    config:
      url: "{{env.ANALYST_URL}}/api/?fresh=true&offline=true"
      method: POST
      maxRetries: 0
      multipart:
        parts:
          - kind: file
            name: questions.txt
            source: { type: path, path: "../tasks/{{task}}/questions.txt" }
          - kind: file
            name: data
            source: { type: path, path: "../tasks/{{task}}/in/{{file}}" }
      transformResponse: text

defaultTest:
  assert:
    - { type: is-json, metric: shape }
    - { type: python, value: "file://assertions.py:shape", metric: shape }
    - { type: python, value: "file://assertions.py:values", metric: values }
    - { type: python, value: "file://assertions.py:charts", metric: charts }

tests:
  - vars: { task: library-loans, file: loans.csv }
  - vars: { task: river-gauge, file: gauge.csv }
  - vars: { task: radio-links, file: links.csv }
