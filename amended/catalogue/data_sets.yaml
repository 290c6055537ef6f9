# The public data sets. `catalogue.DataSet` explains the keys; {a,b} in a name stands for both.
# A null checksum is that of a file that keeps changing, or that we have not seen.

conceptnet:
  summary: the ConceptNet pairs that AMenDeD trains on
  licence: none stated; ConceptNet is CC BY-SA 4.0
  credit: Gajbhiye et al.; Speer et al. 2017
  prepared: ["concept-property/conceptnet_{train,val}.tsv.gz"]
  downloads:
    - url: https://raw.githubusercontent.com/amitgajbhiye/property_augmentation/HEAD/data/train_data/bienc_con_prop
      files:
        clean_train_cnetp.tsv: b3eb5749ff3ccb243049141a9fbb5b784950bcbe0ef8edbbbfe5f98cf3497cc8
        clean_valid_cnetp.tsv: 48d049068855eb5c3e447668b486fe06853d5df7987f616a979c330fd3036c91

conceptnet-assertions:
  summary: every edge of ConceptNet 5.7, read as pairs
  licence: CC BY-SA 4.0
  credit: Speer et al. 2017
  downloads:
    - url: https://s3.amazonaws.com/conceptnet/downloads/2019/edges
      files:
        conceptnet-assertions-5.7.0.csv.gz: null

chatgpt:
  summary: concept-property pairs written by ChatGPT
  licence: none stated
  credit: Chatterjee, Gajbhiye and Schockaert 2023
  prepared: ["concept-property/chatgpt_{train,val}.tsv.gz"]
  downloads:
    - url: https://raw.githubusercontent.com/amitgajbhiye/property_augmentation/HEAD/data/train_data/chatgpt
      files:
        new_data_chatgpt_100k_train.tsv: 912d5f961ff949831211cb084a4eec06fa1858682e4ab4921d2907af62798c51
        new_data_chatgpt_100k_val.tsv: b876b487468157cb744da04b5aa054eac378946507992c8743688f6656f00243

concept-graph:
  summary: concept-hypernym pairs from Microsoft Concept Graph
  licence: none stated
  credit: Ji et al. 2019; Gajbhiye et al. 2022
  prepared: ["concept-property/mscg_{train,val}.tsv.gz"]
  downloads:
    - url: https://raw.githubusercontent.com/amitgajbhiye/property_augmentation/HEAD/data/train_data/mscg_100k
      files:
        original_train_100k_mscg_data.tsv: f477697f94edb2aa5e9157bb7a67bb6d13cd3463f2fb604a711febec89572aa5
        original_valid_100k_mscg_data.tsv: 335c22a0acc420dcb2a0caa63fc8a17b1a1fd339f41226f8317a737062e8d078

paper-vocabulary:
  summary: the 5,255 concepts that AMenDeD mines
  licence: none stated
  credit: Gajbhiye et al. 2024
  prepared: [concept-property/con_vocab_cnetchatgpt.txt]
  downloads:
    - url: https://raw.githubusercontent.com/amitgajbhiye/encoder_mentions/HEAD/data/mention/cnetpchatgpt
      files:
        con_vocab_cnetchatgpt.txt: a791ad2722edb8fd6b0113d61f1072b88d76fdecb9d1efe542a86d87efac557a

wikipedia:
  summary: a part of English Wikipedia (the first of 41 files)
  licence: CC BY-SA
  credit: Wikipedia contributors
  prepared: [wikipedia/extracted]
  downloads:
    - url: https://huggingface.co/datasets/wikimedia/wikipedia/resolve/main/20231101.en
      files:
        train-00000-of-00041.parquet: null

wikipedia-mentions:
  summary: mentions of paper-vocabulary, mined from wikipedia
  licence: CC BY-SA
  credit: Wikipedia contributors
  derived_from: [wikipedia, paper-vocabulary]
  prepared: [wikipedia/mentions/cnchat_mentions.tsv.gz]

paper-mentions:
  summary: the AMenDeD authors' own Wikipedia mentions
  licence: CC BY-SA
  credit: Wikipedia contributors; Gajbhiye et al. 2024
  downloads:
    - url: https://raw.githubusercontent.com/amitgajbhiye/encoder_mentions/HEAD/data/mention/cnetpchatgpt
      files:
        "{train,val}_con_sent_vocab_cnetchatgpt.tsv": null

3d-ex:
  summary: the AMenDeD authors' mentions from 3D-EX
  licence: each part keeps its own
  credit: Almeman et al. 2023; Gajbhiye et al. 2024
  downloads:
    - url: https://raw.githubusercontent.com/amitgajbhiye/encoder_mentions/HEAD/data/mention/3dex
      files:
        "dex_{train,val}.tsv": null

wordnet-database:
  summary: WordNet 3.0's database files, with synset numbers and examples
  licence: WordNet 3.0 licence
  credit: Princeton University
  prepared: [senses/wordnet30.tar.xz]
  downloads:
    - url: https://wordnetcode.princeton.edu/3.0
      files:
        WNdb-3.0.tar.gz: null

wordnet:
  summary: every word and definition of WordNet 3.0
  licence: WordNet 3.0 licence
  credit: Princeton University
  derived_from: [wordnet-database]
  prepared: [definitions/wordnet_definitions.tsv.gz]

wordnet-examples:
  summary: WordNet's example sentences, less those in WiC-TSV
  licence: WordNet 3.0 licence
  credit: Princeton University
  derived_from: [wordnet-database, wic-tsv]
  prepared: [definitions/wordnet_examples.csv.gz]

semcor:
  summary: SemCor 3.0, sentences of the Brown Corpus tagged with WordNet's senses
  licence: Princeton's SemCor licence
  credit: Miller et al. 1993; converted to WordNet 3.0 by Rada Mihalcea
  derived_from: [wordnet-database]
  prepared: [senses/semcor.jsonl.xz]
  downloads:
    - url: https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora
      files:
        semcor.zip: null

all-words:
  summary: the all-words benchmark ALL, and its development set, SemEval-2007
  licence: none stated; this is a third party's copy
  credit: Raganato, Camacho-Collados and Navigli 2017; the organisers of Senseval and SemEval
  prepared: [senses/raganato.tar.xz]
  downloads:
    - url: https://raw.githubusercontent.com/HSLCY/GlossBERT/64d282d5/Evaluation_Datasets
      files:
        "ALL/ALL.{data.xml,gold.key.txt}": null
        "semeval2007/semeval2007.{data.xml,gold.key.txt}": null

wordnet-codwoe:
  summary: the WordNet and CODWOE definitions that AMenDeD trains on
  licence: none stated; CODWOE is CC BY-SA
  credit: Mickus et al. 2022; Gajbhiye et al. 2024
  prepared: [definitions/wordnet_codwoe.tsv.gz]
  downloads:
    - url: https://raw.githubusercontent.com/amitgajbhiye/encoder_mentions/HEAD/data/definition/wordnet_codwoe
      files:
        train_wordnet_codwoe.tsv: null
        val_wordnet_codwoe.tsv: 8a00f34bc6e201513c50d89d75b7b3dffc51956783447f49b085bef163585f8a

oxford-examples:
  summary: Oxford definitions with examples, less those in WiC-TSV
  licence: none stated for the text; the repository is MIT
  credit: Oxford Dictionaries; apparently the set of Gadetsky et al. 2018
  columns: {concept: "1", example: "2", text: "2", definition: "3"}
  derived_from: [wic-tsv]
  prepared: [definitions/oxford_examples.tsv.gz]
  downloads:
    - url: https://raw.githubusercontent.com/Hitchcock717/AutoDict/02a118a07122b412bc9253bf3b3f2ba9f85716b3/data/oxford
      files:
        "{valid,test}.txt": null

urban:
  summary: Urban Dictionary entries; as fetched they are unfiltered, and many are offensive
  licence: none named
  credit: Urban Dictionary contributors; Almeman et al. 2023
  prepared: ["urban/{3dex_urban.csv,entries.jsonl,slanginterp.csv,urban_dictionary_votes.csv}.gz"]
  downloads:
    - url: https://raw.githubusercontent.com/arkhamkxd/UrbanArchive/HEAD/dictionary
      files:
        "{A,B,C,D,E,F,G,H,I,J,K,L,M,N,O,P,Q,R,S,T,U,V,W,X,Y,Z,OTHER}.json": null
    - url: https://raw.githubusercontent.com/F-Almeman/3D-EX/HEAD/datasets/complete_datasets
      files:
        Urban_train.csv: null
        Urban_valid.csv: 4c800b36d1325d364e9cbfb94d0aa0dd6594ee7974319fc5256a9f3eee7153d8
        Urban_test.csv: 8b8aec4cfb8756be19be38a60d64aa08e379bcdc6712a8da76a830db11fd7aaa

coda21:
  summary: the CoDA21 benchmark
  licence: none stated; keep it out of training corpora
  credit: Senel, Schick and Schütze 2022
  prepared: [coda21]
  downloads:
    - url: https://raw.githubusercontent.com/lksenel/CoDA21/HEAD/Data
      files:
        CoDA-clean-easy.json: e9636d3e43a633d106ab6f7c35344d7afc491c09f1f7a5668bc19cbc9c9eda37
        CoDA-clean-hard.json: 1c797391da14d68b8c3527e4065564b89e66456472b20b4b774960291fdfabef
        CoDA-noisy-hard.json: cf3baad012beb72f5bd8a9c4c7d68b0d04b68026815a6ed07e4c872d6d502bf6

wic-tsv:
  summary: the English WiC-TSV benchmark, without test labels
  licence: CC BY 4.0
  credit: Breit et al. 2021
  prepared: [wic-tsv]
  downloads:
    - url: https://raw.githubusercontent.com/semantic-web-company/wic-tsv/HEAD/data/en
      files:
        Development/dev_definitions.txt: 04f104b3e6de6fa1348d6024983f91e34c75ccf38a84457b2a3e98245824a10e
        Development/dev_examples.txt: b8798c78eb2f76ee04cb5d7ac8b96c63dcfdfbb251b1c70372ce90f021245453
        Development/dev_hypernyms.txt: 7f9ae6b8c722dbc34cd858972f1b83d10c923faa163178c37c337d4a665109bb
        Development/dev_labels.txt: 3531353642e78a960e0f00ef8eca7f7503a02d1e7008ab22520687f7349bbb80
        Test/test_definitions.txt: 295e0fa3566e4170939b0bcfcb3f3c1b185dbf68cbb3437b3ca6e6d6113776e7
        Test/test_domains.txt: a0d4dad4dcc01796fe824708959f7814dc81c4a4a4b4266eab6be2227beb2988
        Test/test_examples.txt: 8ed7e341919988a3bd1bcb8e25508f39fb452ec60a367c7fe2a8cc1026cfbc8f
        Test/test_hypernyms.txt: 3129e432b2626e069bede0656a9c6a9419acc81e514296d263c2650baf5c3493
        Training/train_definitions.txt: 8ee934dd6c88c87e9172cb9cfdec3a4da7e10597b950e0cfd9ff1f7ecee8db5d
        Training/train_examples.txt: d6d5aa00493d87430aa54d0de6153c853496e38ff06a151e1ccbb6601cf9db4d
        Training/train_hypernyms.txt: 4b55990f5c9b38b0343025372beb9981553770d03eee4c6e30d7a8025c3d4669
        Training/train_labels.txt: fa13e01d2e156a8880069c3f4933d65cbffa562bf3898c26d7bdbce016089a76

wine-folds:
  summary: ten folds of the Wine ontology, for ontology completion
  licence: none stated
  credit: Li, Bouraoui and Schockaert 2019
  prepared: [ontology/wine.tar.xz]
  downloads:
    - url: https://raw.githubusercontent.com/bzdt/GCN-based-Ontology-Completion/HEAD/dataset/wine/10_fold
      files:
        "{train,test}/s{1,2,3,4,5,6,7,8,9,10}/predicate_label.tsv": null
        "train/s{1,2,3,4,5,6,7,8,9,10}/binary_template_triples_{uni,bi}.txt": null

economy-folds:
  summary: ten folds of the Economy ontology, for ontology completion
  licence: none stated
  credit: Li, Bouraoui and Schockaert 2019
  prepared: [ontology/economy.tar.xz]
  downloads:
    - url: https://raw.githubusercontent.com/bzdt/GCN-based-Ontology-Completion/HEAD/dataset/economy/10_fold
      files:
        "{train,test}/s{1,2,3,4,5,6,7,8,9,10}/predicate_label.tsv": null
        "train/s{1,2,3,4,5,6,7,8,9,10}/binary_template_triples_{uni,bi}.txt": null

olympics-folds:
  summary: ten folds of the Olympics ontology, for ontology completion
  licence: none stated
  credit: Li, Bouraoui and Schockaert 2019
  prepared: [ontology/olympics.tar.xz]
  downloads:
    - url: https://raw.githubusercontent.com/bzdt/GCN-based-Ontology-Completion/HEAD/dataset/olympics/10_fold
      files:
        "{train,test}/s{1,2,3,4,5,6,7,8,9,10}/predicate_label.tsv": null
        "train/s{1,2,3,4,5,6,7,8,9,10}/binary_template_triples_{uni,bi}.txt": null
