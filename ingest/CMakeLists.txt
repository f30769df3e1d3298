ectype_folder(ingest USES storage PACKAGES rdkafka libcurl)
