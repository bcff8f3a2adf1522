# What `sugarpill gate` demands before a skill enters this collection.
# The gate reads this file from the base branch, so a pull request cannot weaken it.
skills: ["!assets/**", "!tests/**"] # every skill but the demo's and the test fixtures
minor_edits: 2%                     # of an admitted file's words may change with no new study
